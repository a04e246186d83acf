# Droplets for preview environments. The access token comes from the cloud credential.
generateName: storefront-preview
labels:
  team: storefront
  env: preview
digitaloceanConfig:
  region: ams3
  size: s-4vcpu-8gb
  image: ubuntu-24-04-x64
  monitoring: true
  tags: storefront,preview
