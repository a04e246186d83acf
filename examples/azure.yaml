# Workers in one Azure availability zone. The service principal comes from the cloud credential.
generateName: claims-workers
labels:
  team: claims
  env: prod
azureConfig:
  location: westeurope
  resourceGroup: claims-prod
  size: Standard_D4s_v5
  image: canonical:ubuntu-24_04-lts:server:latest
  diskSize: "64"
  storageType: Premium_LRS
  availabilityZone: "2" # needs the next three
  managedDisks: true
  usePublicIpStandardSku: true
  staticPublicIp: true
  vnet: claims-vnet
  subnet: nodes
  subnetPrefix: 10.20.0.0/22
  nsg: claims-nodes
  tags: team,claims,env,prod
