# Fails an Argo Rollouts step when a function costs more on the canary pods than on the stable ones.
# Apply this in the Rollout's namespace, and add a step after the canary has had time to warm up:
#
#   - setWeight: 25
#   - pause: {duration: 2m}
#   - analysis:
#       templates: [{templateName: profduel}]
#       args:
#         - {name: stable-hash, valueFrom: {podTemplateHashValue: Stable}}
#         - {name: canary-hash, valueFrom: {podTemplateHashValue: Latest}}
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: profduel
spec:
  args:
    - name: stable-hash
    - name: canary-hash
    - {name: port, value: "6060"} # serves /debug/pprof, and /metrics if there is a request counter
    - {name: duration, value: 5m}
  metrics:
    - name: profduel
      provider:
        job:
          spec:
            backoffLimit: 0 # or a regression would be retried until it passes
            activeDeadlineSeconds: 1800
            template:
              spec:
                restartPolicy: Never
                serviceAccountName: profduel-canary
                containers:
                  - name: profduel
                    image: registry.example.com/profduel # your image, with profduel and kubectl
                    env:
                      - {name: STABLE_HASH, value: "{{args.stable-hash}}"}
                      - {name: CANARY_HASH, value: "{{args.canary-hash}}"}
                      - {name: PORT, value: "{{args.port}}"}
                      - {name: DURATION, value: "{{args.duration}}"}
                    command:
                      - sh
                      - -c
                      - |
                        pods() {
                          echo "exec:kubectl get pods --field-selector status.phase=Running" \
                            "-l rollouts-pod-template-hash=$1 -o jsonpath='{range .items[*]}" \
                            "{.status.podIP}:$PORT,name={.metadata.name} {end}'"
                        }
                        exec profduel canary --duration "$DURATION" --inconclusive fail \
                          --stable "$(pods "$STABLE_HASH")" --canary "$(pods "$CANARY_HASH")"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: profduel-canary
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: profduel-canary
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: profduel-canary
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: profduel-canary}
subjects:
  - {kind: ServiceAccount, name: profduel-canary}
