# A team sends a generateName and perhaps cpuCount, memorySize and diskSize. vCenter's address and
# account come from the machine pool's cloud credential.
config:
  vsphereConfig:
    creationType: template
    cloneFrom: /Main/vm/templates/ubuntu-24.04
    datacenter: /Main
    datastoreCluster: /Main/datastore/ssd
    pool: /Main/host/compute/Resources
    networks: [/Main/network/shared-nodes]
    cpuCount: "4"
    memorySize: "16384" # MB
    diskSize: "81920" # MB
    cfgparams: [disk.enableUUID=TRUE]
locked: [creationType, cloneFrom, datacenter, datastore, datastoreCluster, pool, hostsystem, networks, vcenter, vcenterPort]
