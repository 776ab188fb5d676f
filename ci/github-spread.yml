name: darkcat

# This event runs the default branch's workflow, with secrets, for forks too. Add no step that checks out the change.
# In a public repository, GitHub blocks it until a policy under Settings > Actions > Policies allows it for this file.
on: pull_request_target

permissions: {}

concurrency:
  group: darkcat-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  PANEL: |
    reviewers:
      - {name: claude, provider: anthropic, model: claude-opus-5-6}
      - {name: gpt, provider: openai, model: gpt-6.2-sol}
      - {name: gemini, provider: google, model: gemini-4-argon}

jobs:
  freeze:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: OWNER/darkcat@COMMIT
        with:
          stage: freeze
          config: ${{ env.PANEL }}
      - uses: actions/upload-artifact@v7
        with:
          name: darkcat-frozen
          path: ${{ runner.temp }}/darkcat-run
          overwrite: true

  ask:
    needs: freeze
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        reviewer: [claude, gpt, gemini]
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: darkcat-frozen
          path: ${{ runner.temp }}/darkcat-run
      - uses: OWNER/darkcat@COMMIT
        with:
          stage: ask
          config: ${{ env.PANEL }}
          reviewers: ${{ matrix.reviewer }}
          max-cost: "1.5"
        env:
          ANTHROPIC_API_KEY: ${{ matrix.reviewer == 'claude' && secrets.ANTHROPIC_API_KEY || '' }}
          OPENAI_API_KEY: ${{ matrix.reviewer == 'gpt' && secrets.OPENAI_API_KEY || '' }}
          GEMINI_API_KEY: ${{ matrix.reviewer == 'gemini' && secrets.GEMINI_API_KEY || '' }}
      - uses: actions/upload-artifact@v7
        with:
          name: darkcat-${{ matrix.reviewer }}
          path: ${{ runner.temp }}/darkcat-run
          overwrite: true

  review:
    needs: ask
    # GitHub counts a skipped job as a passed check, so this one runs whatever became of the others.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: darkcat-*
          path: ${{ runner.temp }}/parts
      - name: Copy the folders over each other
        working-directory: ${{ runner.temp }}
        run: find parts -name manifest.json -execdir cp -R . "$PWD/darkcat-run" \;
      - uses: OWNER/darkcat@COMMIT
        with:
          stage: collect
