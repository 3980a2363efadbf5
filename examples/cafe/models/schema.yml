version: 2

models:
  - name: orders
    config:
      meta: {owner: platform}
  - name: revenue
    config:
      meta: {owner: finance}

exposures:
  - name: takings
    type: dashboard
    owner: {name: managers}
    depends_on: [ref('revenue')]
