# Workers on Amazon EC2. The access key comes from the machine pool's cloud credential.
generateName: ledger-workers
labels:
  team: ledger
  env: prod
amazonec2Config:
  region: eu-west-1
  zone: b # only the letter
  instanceType: m6i.large
  ami: ami-0123456789abcdef0
  vpcId: vpc-0123456789abcdef0
  subnetId: subnet-0123456789abcdef0
  securityGroups: [ledger-nodes] # names, not ids
  rootSize: "80"
  volumeType: gp3
  encryptEbsVolume: true
  httpTokens: required
  tags: team,ledger,env,prod # key,value,key,value
  userdata: |
    #cloud-config
    packages: [nfs-common]
