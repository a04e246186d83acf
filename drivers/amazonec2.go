package drivers

import "slices"

// ec2Regions are those built into rancher/machine v0.15.0-rancher144.
var ec2Regions = []string{
	"af-south-1", "ap-east-1", "ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-south-2",
	"ap-southeast-1", "ap-southeast-2", "ap-southeast-4", "ca-central-1", "ca-west-1", "cn-north-1", "cn-northwest-1",
	"eu-central-1", "eu-central-2", "eu-north-1", "eu-south-1", "eu-south-2", "eu-west-1", "eu-west-2", "eu-west-3",
	"me-central-1", "me-south-1", "sa-east-1", "us-east-1", "us-east-2", "us-gov-east-1", "us-gov-west-1",
	"us-west-1", "us-west-2", "custom-endpoint",
}

func amazonec2() *Driver {
	spot := isSet("requestSpotInstance")
	return &Driver{
		Name: "amazonec2", Title: "Amazon EC2",
		requestDefaults: always("instanceType", "t3a.medium"),
		rules:           ec2Rules,
		Fields: slices.Concat(
			group(MainGroup,
				text("region", "Region", "The AWS region, such as eu-west-1.").required().def("us-east-1").suggest(ec2Regions...),
				text("zone", "Zone", "The letter of the availability zone, such as b. With a custom endpoint, the zone's whole name.").required().def("a"),
				text("instanceType", "Instance type", "The size of each instance, such as m6i.large.").def("t2.micro").checked(ec2InstanceType),
				text("ami", "AMI", "The id of a machine image in the region.").required().image().checked(ec2ID("ami-")),
				text("vpcId", "VPC", "The id of the VPC that holds the subnet.").required().checked(ec2ID("vpc-")),
				text("subnetId", "Subnet", "The id of a subnet in the zone.").required().checked(ec2ID("subnet-")),
				list("securityGroups", "Security groups", "Names of security groups, not ids. The driver creates any that are missing.").
					singular("securityGroup").required().defItems("rancher-nodes").checked(ec2SecurityGroup),
				number("rootSize", "Root disk size", "The size of the root volume.").unit("GB").def("16").checked(between(1, ec2LargestVolume)).checked(gigabytes(hugeDisk)),
			),
			group("Network",
				flag("securityGroupReadonly", "Leave security groups unchanged", "Stops the driver from adding rules to the security groups."),
				list("openPorts", "Open ports", "Ports to open to the internet, each as 443 or 8472/udp. No ranges.").
					singular("openPort").when(isUnset("securityGroupReadonly")).checked(ec2OpenPort),
				flag("privateAddressOnly", "No public address", "Gives instances no public IPv4 address."),
				flag("usePrivateAddress", "Connect by private address", "Reaches instances at their private address, even if they have a public one."),
				number("ipv6AddressCount", "IPv6 addresses", "How many IPv6 addresses each instance gets.").def("0"),
				flag("enablePrimaryIpv6", "Primary IPv6 address", "Keeps the first IPv6 address fixed for the instance's life."),
				flag("ipv6AddressOnly", "IPv6 only", "Gives instances no IPv4 address. Needs an ipv6AddressCount of 1 or more."),
			),
			group("Storage",
				text("volumeType", "Volume type", "The EBS type of the root volume.").def("gp2").suggest("gp3", "gp2", "io1", "io2", "standard"),
				text("deviceName", "Root device", "The AMI's root device, such as /dev/sda1. If the AMI has no such device, rootSize and volumeType have no effect."),
				flag("encryptEbsVolume", "Encrypt volumes", "Encrypts the instance's EBS volumes."),
				text("kmsKey", "KMS key", "The id or ARN of the key that encrypts the volumes, in place of the account's default."),
				flag("useEbsOptimizedInstance", "EBS-optimized", "Reserves bandwidth for EBS traffic."),
			),
			group("Machine",
				bootScript("userdata", ec2UserDataLimit),
				text("tags", "Tags", "Tags as key1,value1,key2,value2. Rancher adds one that names the cluster.").control(ControlCommaPairs).checked(ec2Tags.check),
				text("iamInstanceProfile", "IAM instance profile", "The name of the instance profile whose role the instances take.").checked(ec2Profile),
				flag("monitoring", "Detailed monitoring", "Sends CloudWatch metrics every minute."),
			),
			group("Spot",
				flag("requestSpotInstance", "Spot instances", "Asks for spot instances, which AWS may take back."),
				text("spotPrice", "Highest price", "The most to pay for one instance.").unit("US dollars an hour").def("0.50").
					when(spot).checked(ec2SpotPrice),
				number("blockDurationMinutes", "Reserved duration", "How long a spot instance runs undisturbed, in steps of 60. 0 reserves nothing.").unit("minutes").def("0").when(spot).checked(ec2BlockDuration),
			),
			group("Instance metadata",
				text("httpEndpoint", "Metadata service", "Whether instances can reach the metadata service.").oneOf("enabled", "disabled"),
				text("httpTokens", "Metadata tokens", "Whether metadata requests need a session token. required enforces IMDSv2.").oneOf("optional", "required"),
				text("httpProtocolIpv6", "Metadata over IPv6", "Whether the metadata service also listens on IPv6.").def("disabled").oneOf("enabled", "disabled"),
			),
			group("SSH",
				sshUser("ubuntu"),
				text("keypairName", "Key pair", "An existing EC2 key pair. Without it, each machine gets a new one.").driverOnly(),
				pemFile("sshKeyContents", "Private key", "The text of the private key of keypairName.", pemPrivateKey).secret(),
			),
			group("Credentials",
				text("accessKey", "Access key", "The id of an AWS access key.").secret().credential(),
				text("secretKey", "Secret key", "The secret half of the access key.").secret().credential(),
				text("sessionToken", "Session token", "The token that goes with a temporary access key.").secret(),
				text("endpoint", "Custom endpoint", "The host name or URL of an EC2 API other than the region's own.").address(),
				flag("insecureTransport", "Plain HTTP", "Talks to the custom endpoint without TLS.").address(),
				number("retries", "Retries", "How often a failed AWS call is tried again. -1 turns retries off.").def("5").mayBeNegative(),
			),
		),
	}
}
