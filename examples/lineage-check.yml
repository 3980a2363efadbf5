# A GitHub workflow that fails a dbt pull request that will not build, or that removes what is in use.
# Copy it to .github/workflows/, and fill in the three steps that are marked.
name: Lineage
on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  LINEAGEDB: lineage.db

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

      # Yours: a profile with the name that dbt_project.yml gives. dbt reads the warehouse while it compiles, and writes
      # nothing. With production's schema, the `is_incremental()` branches are compiled too.
      - name: Compile
        run: |
          cat > profiles.yml <<'END'
          shop:
            target: ci
            outputs:
              ci:
                type: postgres
                host: "{{ env_var('DBT_HOST') }}"
                port: 5432
                dbname: warehouse
                schema: analytics
                user: "{{ env_var('DBT_USER') }}"
                password: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
          END
          dbt deps && dbt compile
        env:
          DBT_HOST: ${{ vars.DBT_HOST }}
          DBT_USER: ${{ vars.DBT_USER }}
          DBT_ENV_SECRET_PASSWORD: ${{ secrets.DBT_PASSWORD }}

      # If production's manifest is loaded with --source, add the same here.
      - name: Check the lineage
        run: |
          printf '[[breaking]]\nname = "Nothing in use breaks"\n' > rules.toml
          lineagedb check rules.toml --dbt target --format markdown > comment.md

      - name: Comment
        if: ${{ !cancelled() }}
        run: test ! -s comment.md || gh pr comment "$NUMBER" --body-file comment.md
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
