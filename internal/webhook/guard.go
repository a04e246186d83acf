package webhook

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock/paddock/store"
)

// Networks is a set of address ranges.
type Networks []netip.Prefix

// ParseNetworks reads CIDRs or single addresses, parted by commas or spaces.
func ParseNetworks(list string) (Networks, error) {
	var networks Networks
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		network, err := netip.ParsePrefix(item)
		if address, bad := netip.ParseAddr(item); bad == nil {
			network, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%.80q is not a network: write CIDRs parted by commas, as in 10.20.0.0/16,fd12::/64", item)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

func (n Networks) contain(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 addresses end in the IPv4 address that they lead to.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// reserved holds what netip takes for public, although it is not or may lead inside.
	reserved = Networks{
		netip.MustParsePrefix("0.0.0.0/8"),        // this network
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("240.0.0.0/4"),      // future use
		netip.MustParsePrefix("2001::/23"),        // protocol assignments, with Teredo
		netip.MustParsePrefix("2001:db8::/32"),    // documentation
		netip.MustParsePrefix("2002::/16"),        // 6to4
		netip.MustParsePrefix("3fff::/20"),        // documentation
	}
)

// permit reports whether a delivery may go to the address: it is public, or in one of the networks.
func (n Networks) permit(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	switch {
	case n.contain(address):
		return true
	case nat64.Contains(address):
		return n.permit(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	default:
		return address.IsGlobalUnicast() && !address.IsPrivate() && !reserved.contain(address) && (address.Is4() || globalIPv6.Contains(address))
	}
}

type forbiddenAddressError struct{ address netip.Addr }

func (e forbiddenAddressError) Error() string {
	return fmt.Sprintf("%s is not a public address. Add its network to PADDOCK_WEBHOOK_ALLOWED_NETWORKS to deliver there.", e.address)
}

// client judges each address just before it connects, so no answer from DNS can get round the guard.
// It uses no proxy, which would hide the address, and follows no redirect.
func (n Networks) client() *http.Client {
	dialer := &net.Dialer{Timeout: store.AttemptTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err == nil && !n.permit(target.Addr()) {
			err = forbiddenAddressError{target.Addr()}
		}
		return err
	}}
	return &http.Client{
		Timeout:       store.AttemptTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dialer.DialContext, TLSHandshakeTimeout: store.AttemptTimeout, ForceAttemptHTTP2: true, DisableCompression: true,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10,
			HTTP2: &http.HTTP2Config{SendPingTimeout: store.AttemptTimeout},
		},
	}
}
