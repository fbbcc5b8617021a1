# A nightly campaign in four shards. Copy it to .github/workflows/ in a repository of kerncheck.
name: kerncheck campaign
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - name: Fuzz one shard
        env:
          SHARD: ${{ matrix.shard }}
        run: >
          ci/fuzz --seed "$GITHUB_RUN_ID" --cases 200000 --shard "$SHARD/4" --keep-going
          --out results/failures --json "results/shard-$SHARD.json"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: results

  report:
    runs-on: ubuntu-24.04
    needs: fuzz
    if: ${{ !cancelled() }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: results
          merge-multiple: true
      - name: Merge the shards
        run: |
          ci/build
          build/bin/kerncheck report results/shard-*.json --junit results/junit.xml \
            --html results/report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: results
