# The options that the sandbox needs in Kubernetes 1.33 or later. The image is your own, with trvs, bubblewrap,
# the tasks' toolchain and the package.
apiVersion: v1
kind: Pod
metadata:
  name: trvs
spec:
  # procMount: Unmasked is allowed only in a pod with a user namespace.
  hostUsers: false
  terminationGracePeriodSeconds: 900
  containers:
    - name: trvs
      image: localhost/trvs
      command:
        [trvs, serve, /pkg, --ors, --output, /data/evidence, --host, 0.0.0.0, --port, "8080", --allow-remote]
      env:
        - { name: XDG_CACHE_HOME, value: /data/cache }
        - { name: TRVS_TOKEN, valueFrom: { secretKeyRef: { name: trvs, key: token } } }
      securityContext:
        runAsUser: 1000
        capabilities: { drop: [ALL] }
        procMount: Unmasked
        seccompProfile: { type: Unconfined }
        appArmorProfile: { type: Unconfined }
      readinessProbe:
        httpGet: { path: /health, port: 8080 }
      volumeMounts:
        - { name: data, mountPath: /data }
  volumes:
    - { name: data, persistentVolumeClaim: { claimName: trvs } }
