# The least that Paddock needs in Rancher 2.9 or later. Apply it to Rancher's local cluster, and
# give Paddock's user this role and User-Base. See docs/rancher.md.
apiVersion: management.cattle.io/v3
kind: GlobalRole
metadata:
  name: paddock
displayName: Paddock
description: Manages machine configs, and watches their machines, in the listed Fleet workspaces.
rules:
  - apiGroups: [management.cattle.io]
    resources: [nodedrivers, dynamicschemas, fleetworkspaces]
    verbs: [get, list]
namespacedRules:
  # One key for each workspace that Paddock manages; "*" is not a wildcard here.
  fleet-default: &workspace
    - apiGroups: [rke-machine-config.cattle.io]
      resources: ["*"]
      verbs: [get, list, watch, create, patch, delete]
    # To see which machine pools use a config.
    - apiGroups: [provisioning.cattle.io]
      resources: [clusters]
      verbs: [list, watch]
    # To follow pools down to their machines. Without these two, every pool's health is Unknown.
    - apiGroups: [cluster.x-k8s.io]
      resources: [machinedeployments, machines]
      verbs: [list, watch]
    - apiGroups: [rke-machine.cattle.io]
      resources: ["*"]
      verbs: [list, watch]
    # To read the UID for the owner reference. This reaches only the workspace's own namespace.
    - apiGroups: [""]
      resources: [namespaces]
      verbs: [get]
  # team-a: *workspace
