# Stores a few profiles of every pod of a Go service each hour, under the commit that the pod runs.
# Replace "shop", 6060 (the port of /debug/pprof) and the store. Each pod must have its commit in
# the label app.kubernetes.io/version, and the Secret profduel-store the store's credentials.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: profduel-collect
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid # Go allows one CPU profile at a time
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: profduel-collect
          containers:
            - name: profduel
              image: registry.example.com/profduel # your image, with profduel and kubectl
              envFrom:
                - secretRef: {name: profduel-store}
              command:
                - profduel
                - baseline
                - collect
                - --service=shop
                - --store=s3://profiles/production
                - --window=30s
                - >-
                  exec:kubectl get pods -l app=shop --field-selector status.phase=Running
                  -o jsonpath='{range .items[*]}
                  {.status.podIP}:6060,name={.metadata.name},commit={.metadata.labels.app\.kubernetes\.io/version}
                  {end}'
              securityContext:
                allowPrivilegeEscalation: false
                runAsNonRoot: true
                runAsUser: 65534
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: profduel-collect
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: profduel-collect
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: profduel-collect
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: profduel-collect}
subjects:
  - {kind: ServiceAccount, name: profduel-collect}
