# Caps what one machine costs. Rancher keeps numbers as strings, hence int().
enforcement: soft
message: Use a t3a or m6i instance up to 2xlarge with up to 200 GB on EC2, and up to 8 CPUs and 32 GiB on vSphere.
expression: |
  (driver != "amazonec2" ||
    fields.instanceType.matches("^(t3a|m6i)\\.(medium|large|xlarge|2xlarge)$") && int(fields.rootSize) <= 200) &&
  (driver != "vsphere" || int(fields.cpuCount) <= 8 && int(fields.memorySize) <= 32768)
