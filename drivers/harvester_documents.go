package drivers

import (
	"cmp"
	"encoding/json"
	"math"
	"net"
	"slices"

	"github.com/paddock/paddock/client/wire"
)

const (
	harvesterDisksExample    = `{"disks": [{"imageName": "default/ubuntu", "size": 40, "bootOrder": 1}]}`
	harvesterNetworksExample = `{"interfaces": [{"networkName": "default/vlan1"}]}`
	harvesterGPUsExample     = `{"vGPURequests": [{"name": "gpu1", "deviceName": "nvidia.com/NVIDIA_A2-4Q"}]}`
)

type harvesterDiskInfo struct {
	Disks []harvesterDisk `json:"disks"`
}

type harvesterDisk struct {
	ImageName        string `json:"imageName"`
	StorageClassName string `json:"storageClassName"`
	Size             int    `json:"size"`
	BootOrder        uint   `json:"bootOrder"`
	Bus              string `json:"bus"`
	Type             string `json:"type"`
	HotPlugAble      bool   `json:"hotPlugAble"`
}

type harvesterInterface struct {
	NetworkName string `json:"networkName"`
	MACAddress  string `json:"macAddress"`
	Model       string `json:"model"`
	Type        string `json:"type"`
}

type harvesterGPUs struct {
	Requests []struct {
		Name       string `json:"name"`
		DeviceName string `json:"deviceName"`
	} `json:"vGPURequests"`
}

func harvesterDisks(s subject, value string) {
	info, ok := decodeJSON[harvesterDiskInfo](s, value, harvesterDisksExample)
	if !ok {
		return
	}
	if len(info.Disks) == 0 {
		s.warn(wire.CodeDoubtful, "lists no disk, so the VMs have nothing to boot from: write it like %s", harvesterDisksExample)
	}
	booted := map[uint]bool{}
	for i, disk := range info.Disks {
		switch {
		case disk.ImageName == "" && disk.StorageClassName == "":
			s.fault(wire.CodeInvalidValue, "has no source for disk %d: give it an imageName or a storageClassName", i+1)
		case disk.ImageName != "" && disk.StorageClassName != "":
			s.warn(wire.CodeNoEffect, "gives disk %d an image, whose storage class overrides storageClassName: remove that key", i+1)
		}
		if disk.Size <= 0 {
			s.fault(wire.CodeInvalidValue, "has no size for disk %d: give it a size in GiB above 0", i+1)
		} else if disk.Size >= hugeDisk {
			s.warn(wire.CodeWrongUnit, "has a very large size for disk %d, which is in GiB: if you meant megabytes, divide by 1024", i+1)
		}
		if disk.BootOrder > 0 && booted[disk.BootOrder] {
			s.fault(wire.CodeInvalidValue, "gives disk %d the bootOrder of an earlier one: give each its own", i+1)
		}
		booted[disk.BootOrder] = true
		harvesterReference(s, disk.ImageName)
		harvesterBus(s, disk.Bus)
	}
}

// harvesterBootImage gives the image of the disk that comes first in the boot order.
func harvesterBootImage(diskInfo string) string {
	var info harvesterDiskInfo
	if json.Unmarshal([]byte(diskInfo), &info) != nil {
		return ""
	}
	disks := slices.DeleteFunc(info.Disks, func(disk harvesterDisk) bool { return disk.ImageName == "" })
	if len(disks) == 0 {
		return ""
	}
	return slices.MinFunc(disks, func(a, b harvesterDisk) int {
		return cmp.Compare(cmp.Or(a.BootOrder, math.MaxUint), cmp.Or(b.BootOrder, math.MaxUint))
	}).ImageName
}

func harvesterNetworks(s subject, value string) {
	info, ok := decodeJSON[struct {
		Interfaces []harvesterInterface `json:"interfaces"`
	}](s, value, harvesterNetworksExample)
	if !ok {
		return
	}
	if len(info.Interfaces) == 0 {
		s.warn(wire.CodeBlocksJoin, "lists no interface, so the nodes cannot join: write it like %s", harvesterNetworksExample)
	}
	for i, nic := range info.Interfaces {
		if nic.NetworkName == "" {
			s.fault(wire.CodeInvalidValue, "has no network for interface %d: give it a networkName", i+1)
		}
		if _, err := net.ParseMAC(nic.MACAddress); err == nil {
			s.warn(wire.CodeSharedValue, "gives interface %d a macAddress that every machine then shares, so a pool of two or more clashes: remove it", i+1)
		} else if nic.MACAddress != "" {
			s.fault(wire.CodeInvalidValue, "has a macAddress for interface %d that is none: remove it", i+1)
		}
		harvesterReference(s, nic.NetworkName)
		harvesterModel(s, nic.Model)
	}
}

func harvesterNetworkData(s subject, value string) {
	network, ok := s.yamlMapping(value, lastRepeatWins)
	if !ok {
		return
	}
	if nested, found := network.member("network"); found {
		network = nested
	}
	if hasFixedAddress(network) {
		s.warn(wire.CodeSharedValue, "sets %s", oneAddress)
	}
	switch version, ok := network.at("version").number(); {
	case !ok:
		s.fault(wire.CodeInvalidValue, "needs a version, at the top or under network: write version: 2, or version: 1, without quotes")
	case version == 1: // the driver does not look inside version 2
		harvesterNetworkV1(s, network.at("config"))
	}
}

// hasFixedAddress reads both versions of cloud-init's network configuration.
func hasFixedAddress(network yamlValue) bool {
	for _, kind := range []string{"ethernets", "bonds", "bridges", "vlans"} {
		if slices.ContainsFunc(network.at(kind).members(), func(device yamlValue) bool { return len(device.at("addresses").items()) > 0 }) {
			return true
		}
	}
	return slices.ContainsFunc(network.at("config").items(), func(device yamlValue) bool {
		return slices.ContainsFunc(device.at("subnets").items(), func(subnet yamlValue) bool { return !subnet.at("address").isNull() })
	})
}

// networkTally counts the ways in which a version 1 network config gives a route and name servers.
type networkTally struct {
	gateways, dhcpSubnets, nameServers int
}

func harvesterNetworkV1(s subject, config yamlValue) {
	if !config.isList() {
		s.fault(wire.CodeInvalidValue, "of version 1 needs a list under config: add one")
		return
	}
	var tally networkTally
	for i, item := range config.items() {
		if lack := tally.add(item); lack != "" {
			s.fault(wire.CodeInvalidValue, "needs %s in item %d of config: add or correct it", lack, i+1)
			return
		}
	}
	if tally.gateways > 1 {
		s.fault(wire.CodeInvalidValue, "has more than one static gateway: keep one")
	}
	if tally.dhcpSubnets > 0 {
		return
	}
	if tally.gateways == 0 {
		s.fault(wire.CodeInvalidValue, "has no route out: give a static subnet a gateway, or add a subnet of type dhcp (dhcp4 does not count)")
	}
	if tally.nameServers == 0 {
		s.fault(wire.CodeInvalidValue, "has no name server: add an item of type nameserver, or a subnet of type dhcp (dhcp4 does not count)")
	}
}

// add counts one item of config, or names what it lacks.
func (t *networkTally) add(item yamlValue) (lack string) {
	switch kind, ok := item.at("type").text(); {
	case !ok:
		return "a type"
	case kind == "nameserver":
		if !item.at("address").isList() {
			return "a list under address"
		}
		t.nameServers += len(item.at("address").items())
	case kind == "physical":
		if !item.at("subnets").isList() {
			return "a list under subnets"
		}
		for _, subnet := range item.at("subnets").items() {
			if lack := t.addSubnet(subnet); lack != "" {
				return lack
			}
		}
	}
	return ""
}

func (t *networkTally) addSubnet(subnet yamlValue) (lack string) {
	switch kind, ok := subnet.at("type").text(); {
	case !ok:
		return "a type for each subnet"
	case kind == "dhcp":
		t.dhcpSubnets++
	case kind == "static" && !subnet.at("gateway").isNull():
		gateway, ok := subnet.at("gateway").text()
		if !ok {
			return "one address as the gateway"
		}
		if gateway != "" {
			t.gateways++
		}
	}
	return ""
}
