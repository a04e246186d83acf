# VMs on Harvester with a boot disk and a data disk. The kubeconfig comes from the cloud credential.
generateName: factory-storage
labels:
  team: factory
  env: prod
harvesterConfig:
  vmNamespace: factory
  cpuCount: "8"
  memorySize: "32" # GiB
  sshUser: ubuntu
  diskInfo: |
    {"disks": [
      {"imageName": "harvester-public/ubuntu-24-04", "size": 60, "bootOrder": 1},
      {"storageClassName": "harvester-longhorn", "size": 200}
    ]}
  networkInfo: |
    {"interfaces": [{"networkName": "factory/vlan-120"}]}
  userData: |
    #cloud-config
    packages: [qemu-guest-agent]
    runcmd:
      - systemctl enable --now qemu-guest-agent
