# Keeps machines on the public clouds in Europe. A driver that is not listed passes.
enforcement: hard
message: Machines must run in one of our European regions.
expression: |
  (driver != "amazonec2" || fields.region in ["eu-west-1", "eu-central-1"] && fields.endpoint == "") &&
  (driver != "azure" || fields.location in ["westeurope", "northeurope"]) &&
  (driver != "digitalocean" || fields.region in ["ams3", "fra1"]) &&
  (driver != "google" || fields.zone.startsWith("europe-")) &&
  (driver != "linode" || fields.region in ["eu-west", "eu-central"])
