# Control plane VMs cloned from a vSphere template. vCenter's address and account come from the
# cloud credential.
generateName: billing-control
labels:
  team: billing
  env: prod
vsphereConfig:
  creationType: template
  cloneFrom: /Main/vm/templates/ubuntu-24.04
  datacenter: /Main
  datastoreCluster: /Main/datastore/ssd
  pool: /Main/host/compute/Resources
  folder: /Main/vm/billing
  networks: [/Main/network/billing-nodes]
  cpuCount: "4"
  memorySize: "16384" # MB
  diskSize: "81920" # MB
  cfgparams: [disk.enableUUID=TRUE]
  cloudConfig: |
    #cloud-config
    timezone: UTC
