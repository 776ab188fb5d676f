name: darkcat

# This event runs the default branch's workflow, with secrets, for forks too. Add no step that checks out the change.
# In a public repository, GitHub blocks it until a policy under Settings > Actions > Policies allows it for this file.
on: pull_request_target

permissions: {}

concurrency:
  group: darkcat-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: OWNER/darkcat@COMMIT
        with:
          max-cost: "3"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
