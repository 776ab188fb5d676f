name: darkcat
description: Review a pull request with several model families, comment on it, and fail when they agree on a defect.

inputs:
  config:
    description: The text of a darkcat config file. Without it, the panel is each family whose key is set.
    default: ""
  reviewers:
    description: Names from the config, or PROVIDER:MODEL, separated by spaces.
    default: ""
  fail-on:
    description: The lowest severity that blocks, or never. Without it, the base branch's policy decides.
    default: ""
  max-cost:
    description: The most that one job may spend, in USD.
    default: ""
  cross-examine:
    description: Whether the other families try to refute each lone finding (true or false).
    default: "false"
  token:
    description: Fetches the change and writes the comments. No reviewer sees it.
    default: ${{ github.token }}
  stage:
    description: all; or, to spread reviewers over jobs, freeze, then ask, then collect.
    default: all

outputs:
  verdict:
    description: pass, fail or inconclusive. Empty after an error, and for the freeze and ask stages.
    value: ${{ steps.review.outputs.verdict }}
  run:
    description: The run's folder, which is darkcat-run in the runner's temporary folder.
    value: ${{ runner.temp }}/darkcat-run

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install darkcat
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv darkcat-venv
        darkcat-venv/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    # Nothing is checked out: the change exists only as git objects, so there is no file to run or import.
    - name: Fetch the change
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        TOKEN: ${{ inputs.token }}
        BASE_REF: ${{ github.event.pull_request.base.ref }}
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      run: |
        if [ -z "$HEAD_SHA" ]; then
          echo "::error::The darkcat action needs a pull_request_target or pull_request event."
          exit 2
        fi
        git init --quiet --initial-branch=empty darkcat-git
        cd darkcat-git
        login=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
        GIT_CONFIG_COUNT=2 \
          GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0="Authorization: Basic $login" \
          GIT_CONFIG_KEY_1=http.followRedirects GIT_CONFIG_VALUE_1=false \
          git fetch --quiet --no-tags "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
          "+refs/heads/$BASE_REF:refs/heads/base" "+$HEAD_SHA:refs/heads/change"
        # Once the change is merged, the base branch's tip would leave nothing to review.
        if git merge-base --is-ancestor change base; then git branch --force base "$BASE_SHA"; fi

    - name: Review
      id: review
      shell: bash
      working-directory: ${{ runner.temp }}/darkcat-git
      env:
        CONFIG: ${{ inputs.config }}
        REVIEWERS: ${{ inputs.reviewers }}
        FAIL_ON: ${{ inputs.fail-on }}
        MAX_COST: ${{ inputs.max-cost }}
        CROSS_EXAMINE: ${{ inputs.cross-examine }}
        STAGE: ${{ inputs.stage }}
      run: |
        run=$RUNNER_TEMP/darkcat-run
        case $STAGE in
          all) options=(change --base base --out "$run") ;;
          freeze) options=(change --base base --out "$run" --prompt-only) ;;
          ask | collect) options=(--resume "$run") ;;
          *) echo "::error::stage must be all, freeze, ask or collect."; exit 2 ;;
        esac
        case $CROSS_EXAMINE in
          true) options+=(--cross-examine) ;;
          false) ;;
          *) echo "::error::cross-examine must be true or false."; exit 2 ;;
        esac
        if [ -n "$CONFIG" ]; then
          printf '%s\n' "$CONFIG" > "$RUNNER_TEMP/darkcat-config.yaml"
          options+=(--config "$RUNNER_TEMP/darkcat-config.yaml")
        fi
        set -o noglob
        for reviewer in $REVIEWERS; do options+=("--reviewer=$reviewer"); done
        options+=(${FAIL_ON:+"--fail-on=$FAIL_ON"} ${MAX_COST:+"--max-cost=$MAX_COST"})

        # The report quotes the change and the models, and the runner must not take their words for commands.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        status=0
        "$RUNNER_TEMP/darkcat-venv/bin/darkcat" review "${options[@]}" 2>&1 || status=$?
        echo "::$resume::"

        case $status in
          0) verdict=pass ;;
          1) verdict=fail ;;
          3) verdict=inconclusive ;;
          *) exit "$status" ;;
        esac
        case $STAGE in all | collect) echo "verdict=$verdict" >> "$GITHUB_OUTPUT" ;; esac

    - name: Publish, and fail unless the review passed
      if: steps.review.outputs.verdict != ''
      shell: bash
      working-directory: ${{ runner.temp }}/darkcat-git
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        VERDICT: ${{ steps.review.outputs.verdict }}
      run: |
        "$RUNNER_TEMP/darkcat-venv/bin/darkcat" publish github "$RUNNER_TEMP/darkcat-run"
        case $VERDICT in
          fail) echo "darkcat found blocking defects."; exit 1 ;;
          inconclusive) echo "darkcat's review is inconclusive."; exit 3 ;;
        esac
