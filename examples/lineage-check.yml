# A GitHub workflow that fails a dbt pull request which removes a table or a column that is in use.
# Copy it to .github/workflows/, and fill in the three steps that are marked.
name: Lineage
on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  LINEAGEDB: lineage.db
  NAMESPACE: postgres://warehouse:5432 # Yours: the namespace in your OpenLineage events.

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      # Yours: install dbt with your adapter, and lineagedb from where you keep it.
      - run: pip install dbt-postgres && cargo install --locked --git "$REPOSITORY" lineagedb
        env:
          REPOSITORY: ${{ vars.LINEAGEDB_REPOSITORY }}

      # Yours: fetch a `lineagedb backup` of the store that production's events and manifests go to.
      - run: curl --fail --silent --show-error --output "$LINEAGEDB" "$BACKUP"
        env:
          BACKUP: ${{ secrets.LINEAGE_BACKUP_URL }}

      # `dbt parse` is not enough, as it writes no compiled code. Any target will do.
      - run: dbt deps && dbt compile

      # If production's manifest is loaded with --source, add the same here.
      - name: Check the lineage
        run: |
          printf '[[breaking]]\nname = "Nothing in use is removed"\n' > rules.toml
          lineagedb check rules.toml --dbt target --namespace "$NAMESPACE" --format markdown > comment.md

      - name: Comment
        if: ${{ !cancelled() }}
        run: test ! -s comment.md || gh pr comment "$NUMBER" --body-file comment.md
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
