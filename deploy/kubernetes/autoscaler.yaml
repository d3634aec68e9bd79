apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streamfilter
spec:
  scaleTargetRef:
    name: streamfilter
  # Never 0: lag counts neither feedback nor the entries that a dead worker held.
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    # Add a trigger for each further partition: "{streamfilter:1}:messages" and so on.
    # Cluster and Sentinel have their own types, redis-cluster-streams and redis-sentinel-streams.
    - type: redis-streams
      metadata:
        stream: "{streamfilter}:messages"
        consumerGroup: streamfilter
        lagCount: "5000" # Unread messages for each worker.
        activationLagCount: "1" # No effect above 0 replicas, but some releases require it.
        databaseIndex: "0"
        enableTLS: "false"
      authenticationRef:
        name: streamfilter
---
# KEDA reads no URL, so the Secret holds the address and the password apart as well.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: streamfilter
spec:
  secretTargetRef:
    - {parameter: address, name: streamfilter, key: address}
    - {parameter: password, name: streamfilter, key: password}
