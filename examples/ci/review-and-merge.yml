# A GitHub Actions workflow for a repository that keeps its machine configs in pools/, each labelled repo=platform.
# Copy it to .github/workflows/. docs/git.md has the steps.
name: Machine configs
on:
  pull_request:
    paths: ['pools/**']
  push:
    branches: [main]
    paths: ['pools/**']
permissions: {}
env:
  PADDOCK_URL: https://paddock.example.com
  PADDOCK_VERSION: latest # name the server's version here
jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install "github.com/paddock/paddock/cmd/paddock@$PADDOCK_VERSION"
      - name: Plan
        env:
          PADDOCK_TOKEN: ${{ secrets.PADDOCK_VIEWER_TOKEN }}
        # diff exits with 1 if there is a difference, and with more if the files are refused.
        run: |
          paddock diff -f pools -R --prune -l repo=platform --save-plan "$RUNNER_TEMP/plan.json" -o markdown >"$RUNNER_TEMP/plan.md" || [ $? -eq 1 ]
      - name: Show the plan to the reviewers
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/plan.md"
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.json
          overwrite: true

  merge:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # Keep the operator's token in this environment, and limit that to main: a pull request can then never read it.
    environment: paddock
    permissions:
      actions: read
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install "github.com/paddock/paddock/cmd/paddock@$PADDOCK_VERSION"
      - name: Fetch the plan that was reviewed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq 'map(select(.merged_at))[0].head.sha // empty')
          : "${head:?no pull request brought this commit, so nobody has reviewed a plan}"
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "$head" --status success --json databaseId --jq '.[0].databaseId // empty')
          gh run download "${run:?the pull request has no plan}" --name plan --dir "$RUNNER_TEMP"
      - name: Apply that plan, or nothing
        env:
          PADDOCK_TOKEN: ${{ secrets.PADDOCK_OPERATOR_TOKEN }}
        run: paddock apply -f pools -R --prune -l repo=platform --plan "$RUNNER_TEMP/plan.json" --wait-for machines
