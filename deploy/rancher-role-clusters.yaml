# Optional. With this role Paddock adds, scales and removes worker pools, and holds a change's first
# new machine back until it has proved itself. Give it to Paddock's user beside the role paddock.
#
# Paddock changes only entries of machinePools. Kubernetes cannot hold it to that: whoever has the
# token can read these clusters whole and make any change to them, such as removing the etcd pool,
# upgrading Kubernetes, or adding a manifest that runs in the cluster with every right.
apiVersion: management.cattle.io/v3
kind: GlobalRole
metadata:
  name: paddock-clusters
displayName: Paddock (edits clusters)
description: Changes the provisioning clusters of the listed Fleet workspaces.
namespacedRules:
  fleet-default: &workspace
    - apiGroups: [provisioning.cattle.io]
      resources: [clusters]
      verbs: [patch]
  # team-a: *workspace
