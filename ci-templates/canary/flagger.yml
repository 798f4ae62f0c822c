# Rolls a Flagger canary back when a function costs more on its pods than on the primary's.
# Flagger's load tester runs the command, from the image that Containerfile.flagger builds. Replace
# "shop" and 6060, the port that serves /debug/pprof (and /metrics, if there is a request counter).
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: shop
  namespace: shop
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  service: {port: 80}
  analysis:
    interval: 5m
    # Flagger repeats a failed step until this many have failed. Above 1, a regression gets more
    # chances to pass.
    threshold: 1
    stepWeight: 25
    maxWeight: 50
    webhooks:
      - name: profduel
        type: rollout
        url: http://flagger-loadtester.shop/
        timeout: 4m # longer than --duration; the load tester's -timeout must be too
        metadata:
          type: bash
          cmd: >-
            profduel canary --duration 3m --inconclusive fail
            --stable dns+http://shop-primary-pods.shop:6060
            --canary dns+http://shop-canary-pods.shop:6060
---
# A headless Service resolves to the address of each ready pod.
apiVersion: v1
kind: Service
metadata:
  name: shop-primary-pods
  namespace: shop
spec:
  clusterIP: None
  selector: {app: shop-primary}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-canary-pods
  namespace: shop
spec:
  clusterIP: None
  selector: {app: shop}
