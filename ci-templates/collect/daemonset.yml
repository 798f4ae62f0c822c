# One agent on each node, for all containers that have PROFDUEL_SERVICE and PROFDUEL_COMMIT in their
# environment. Replace the image and the store; the Secret profduel-store holds its credentials.
# The namespace must allow hostPID and hostPath: pod-security.kubernetes.io/enforce=privileged.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: profduel-agent
spec:
  selector:
    matchLabels: {app: profduel-agent}
  template:
    metadata:
      labels: {app: profduel-agent}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: profduel
          image: registry.example.com/profduel # your image, with profduel; add py-spy for Python
          envFrom:
            - secretRef: {name: profduel-store}
          command:
            - profduel
            - baseline
            - collect
            - cgroup:/kubepods.slice # with the kubelet's cgroupfs driver, cgroup:/kubepods
            - --store=s3://profiles/production
            - --spool=/var/lib/profduel/spool
            - --window=1m
            - --windows=1
            - --every=1m
          resources:
            requests: {cpu: 10m, memory: 100Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 0 # Kubernetes gives added capabilities to no other user
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, IPC_LOCK]
            # The runtimes' default profiles forbid sampling, or reading other containers' /proc.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: spool, mountPath: /var/lib/profduel}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: spool, hostPath: {path: /var/lib/profduel, type: DirectoryOrCreate}}
        - {name: tmp, emptyDir: {}}
