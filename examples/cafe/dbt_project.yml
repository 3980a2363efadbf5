name: cafe
profile: cafe
flags:
  send_anonymous_usage_stats: false
models:
  cafe:
    +materialized: table
