darkcat:
  stage: test
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  needs: []
  inherit:
    default: false
  resource_group: darkcat-$CI_MERGE_REQUEST_IID
  timeout: 30 minutes
  # Lets the secrets be scoped to this job. Nothing is deployed.
  environment:
    name: darkcat
    action: access
  variables:
    # Nothing is checked out: the change exists only as git objects, so there is no file to run or import.
    GIT_STRATEGY: none
    DARKCAT_SOURCE: git+https://github.com/OWNER/darkcat@COMMIT
  before_script:
    - |
      set -e
      rm -f "$CI_PROJECT_DIR/darkcat-codequality.json"
      work=$(mktemp -d)
      cd "$work"
      python3 -I -m venv venv
      venv/bin/python -I -m pip install --quiet "$DARKCAT_SOURCE"
      PATH=$work/venv/bin:$PATH
  script:
    - |
      set -e
      cd "$(mktemp -d)"
      git init --quiet --initial-branch=empty
      login=$(printf 'gitlab-ci-token:%s' "$CI_JOB_TOKEN" | base64 | tr -d '\n')
      # In a merged-results pipeline, CI_COMMIT_SHA is a merge whose lines the merge request does not show.
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      GIT_CONFIG_COUNT=2 \
        GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0="Authorization: Basic $login" \
        GIT_CONFIG_KEY_1=http.followRedirects GIT_CONFIG_VALUE_1=false \
        git fetch --quiet --no-tags "$CI_MERGE_REQUEST_PROJECT_URL.git" \
        "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/heads/base" "+$head:refs/heads/change"
      # Once the change is merged, the target branch's tip would leave nothing to review.
      if git merge-base --is-ancestor change base; then git branch --force base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"; fi
    - |
      status=0
      darkcat review change --base base ${DARKCAT_CONFIG:+--config "$DARKCAT_CONFIG"} $DARKCAT_OPTIONS || status=$?
      case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac
      darkcat report --format codequality > "$CI_PROJECT_DIR/darkcat-codequality.json"
      darkcat publish gitlab
      exit "$status"
  artifacts:
    when: always
    reports:
      codequality: darkcat-codequality.json
