apiVersion: rke-machine-configs.cattle.io/v1
kind: DigitaloceanConfig
metadata:
  name: orchard-workers
region: lon1
