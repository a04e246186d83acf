# An RKE2 cluster on EC2 whose machine configs go through Paddock.
# The providers read PADDOCK_URL and PADDOCK_TOKEN, and RANCHER_URL and RANCHER_TOKEN_KEY.
terraform {
  required_providers {
    paddock  = { source = "paddock/paddock" }
    rancher2 = { source = "rancher/rancher2" }
  }
}

variable "cloud_credential" {
  description = "The id of the cloud credential in Rancher, such as cattle-global-data:cc-abcde."
  type        = string
}

variable "ami" {
  type    = string
  default = "ami-0123456789abcdef0"
}

variable "allow_rollout" {
  description = "Consent to replacing the machines that the plan shows."
  type        = bool
  default     = false
}

resource "paddock_machine_config" "control" {
  generate_name     = "ledger-control"
  labels            = { team = "ledger", env = "prod" }
  allow_rollout     = var.allow_rollout
  wait_for_machines = true

  amazonec2_config {
    region         = "eu-west-1"
    zone           = "b"
    ami            = var.ami
    instance_type  = "m6i.large"
    vpc_id         = "vpc-0123456789abcdef0"
    subnet_id      = "subnet-0123456789abcdef0"
    security_group = ["ledger-nodes"]
    http_tokens    = "required"
  }

  # When a pool and its config go in one apply, this removes the pool first.
  lifecycle {
    create_before_destroy = true
  }
}

resource "paddock_machine_config" "workers" {
  generate_name     = "ledger-workers"
  labels            = { team = "ledger", env = "prod" }
  allow_rollout     = var.allow_rollout
  wait_for_machines = true

  amazonec2_config {
    region         = "eu-west-1"
    zone           = "b"
    ami            = var.ami
    instance_type  = "m6i.xlarge"
    root_size      = 80
    vpc_id         = "vpc-0123456789abcdef0"
    subnet_id      = "subnet-0123456789abcdef0"
    security_group = ["ledger-nodes"]
    http_tokens    = "required"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "rancher2_cluster_v2" "ledger" {
  name                         = "ledger"
  kubernetes_version           = "v1.34.2+rke2r1"
  cloud_credential_secret_name = var.cloud_credential

  rke_config {
    machine_pools {
      name                = "control"
      quantity            = 3
      etcd_role           = true
      control_plane_role  = true
      drain_before_delete = true

      machine_config {
        kind = paddock_machine_config.control.kind
        name = paddock_machine_config.control.name
      }
    }

    machine_pools {
      name                = "workers"
      quantity            = 12
      worker_role         = true
      drain_before_delete = true

      machine_config {
        kind = paddock_machine_config.workers.kind
        name = paddock_machine_config.workers.name
      }
    }
  }
}

data "paddock_pools" "unwell" {
  cluster = "ledger"
  health  = "Blocked,Failing,Stalled,Degraded"
}

output "unwell_pools" {
  value = { for pool in data.paddock_pools.unwell.pools : pool.pool => pool.message }
}
