# VMs on Nutanix AHV. Prism Central's address and account come from the cloud credential.
generateName: records-workers
labels:
  team: records
  env: prod
nutanixConfig:
  cluster: ahv-east
  vmImage: ubuntu-24.04-cloudimg
  vmNetworks: [records-nodes]
  vmCpus: "4"
  vmMem: "16384" # MiB
  vmImageSize: "80"
  bootType: uefi
  vmCategories: [Environment=Production]
