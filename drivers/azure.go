package drivers

import (
	"slices"

	"github.com/paddock/paddock/client/wire"
)

func azure() *Driver {
	noZone, public := isUnset("availabilityZone"), isUnset("noPublicIp")
	return &Driver{
		Name: "azure", Title: "Microsoft Azure",
		rules: azureRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("location", "Location", "The Azure region, such as westeurope.").def("westus"),
				text("resourceGroup", "Resource group", "The group that holds the VMs. The driver creates it if it is missing.").def("docker-machine").checked(azureResourceGroup),
				text("size", "Size", "The VM size, such as Standard_D4s_v5.").def("Standard_D2_v2").checked(azureSize),
				text("image", "Image", "A marketplace image as publisher:offer:sku:version, or the resource id of your own.").
					def("canonical:ubuntu-24_04-lts:server-gen1:latest").checked(azureImage).image(),
				number("diskSize", "Disk size", "The size of the operating system disk.").unit("GB").def("30").checked(azureDiskSize),
				flag("managedDisks", "Managed disks", "Uses managed disks in place of a storage account. An existing availability set must be of the same kind."),
			),
			group("Availability",
				number("availabilityZone", "Availability zone", "The number of one zone. Needs managedDisks and usePublicIpStandardSku.").checked(azureZone),
				text("availabilitySet", "Availability set", "The set that spreads the VMs over hardware. The driver creates it if it is missing.").def("docker-machine").when(noZone).rivalOf("availabilityZone").checked(azureName),
				number("faultDomainCount", "Fault domains", "How many fault domains a new availability set has.").def("3").when(noZone).checked(between(1, 3)),
				number("updateDomainCount", "Update domains", "How many update domains a new availability set has.").def("5").when(noZone).checked(between(1, 20)),
			),
			group("Network",
				text("vnet", "Virtual network", "The network's name, or resourceGroup:name for one in another group.").def("docker-machine-vnet").checked(azureName),
				text("subnet", "Subnet", "The name of the subnet in that network.").def("docker-machine").checked(azureName),
				text("subnetPrefix", "Subnet range", "The addresses of the subnet, as a CIDR block.").def("192.168.0.0/16").
					checked(format("cidr", "a CIDR block such as 10.0.0.0/24")),
				text("nsg", "Network security group", "The name or resource id of a group to share. Without it, each machine gets its own.").checked(azureSecurityGroup),
				list("openPorts", "Open ports", "Ports to open to the internet, each as 443 or 8472/udp.").singular("openPort").checked(azureOpenPort),
				flag("acceleratedNetworking", "Accelerated networking", "Turns on SR-IOV, for sizes that offer it."),
				flag("noPublicIp", "No public address", "Gives VMs no public IP address."),
				flag("usePrivateIp", "Connect by private address", "Reaches VMs at their private address, even if they have a public one."),
				flag("usePublicIpStandardSku", "Standard public address", "Uses the Standard SKU for public addresses, in place of the retired Basic. Needs staticPublicIp.").rancher("enablePublicIpStandardSku"),
				flag("staticPublicIp", "Static public address", "Keeps a VM's public address when it is stopped.").when(public),
				text("dns", "DNS label", "A DNS label for the public address. Fit only for a pool of one.").when(public).checked(azureDNSLabel).checked(caution(wire.CodeSharedValue, sameForEveryMachine)),
				text("privateIpAddress", "Private address", "A fixed private IP address. Fit only for a pool of one.").checked(azurePrivateAddress),
			),
			group("Machine",
				bootScript("customData", azureUserDataLimit),
				text("tags", "Tags", "Tags as key1,value1,key2,value2.").control(ControlCommaPairs).checked(azureTags.check),
				text("storageType", "Storage type", "The performance and redundancy of the disk.").def("Standard_LRS").
					suggest("Standard_LRS", "StandardSSD_LRS", "Premium_LRS", "StandardSSD_ZRS", "Premium_ZRS").checked(azureStorageType),
				text("plan", "Purchase plan", "The terms of a paid marketplace image, as publisher:product:plan.").driverOnly().checked(azurePlan),
				sshUser("docker-user").checked(azureUser),
			),
			group("Credentials",
				text("subscriptionId", "Subscription id", "The subscription that pays for the VMs.").secret().credential(),
				text("tenantId", "Tenant id", "The directory that holds the service principal.").secret().credential(),
				text("clientId", "Client id", "The application id of the service principal.").secret().credential(),
				text("clientSecret", "Client secret", "The password of the service principal.").secret().credential(),
				text("environment", "Cloud", `Which of Azure's clouds to use. The credential's choice counts only if this is "".`).def("AzurePublicCloud").credential().anyCase().
					oneOf("AzurePublicCloud", "AzureCloud", "AzureUSGovernmentCloud", "AzureUSGovernment", "AzureChinaCloud", "AzureGermanCloud", "AzureStackCloud").address(),
			),
			group("Rarely needed",
				dockerPort(),
				flag("privateAddressOnly", "Private address only", "Only the Terraform provider has this field, so it must be false. Use noPublicIp.").rancher(""),
			),
		),
	}
}
