package provision

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"strings"
)

const (
	longestName  = 63
	suffixLength = 5
	suffixRunes  = "bcdfghjklmnpqrstvwxz2456789"
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// joinName is how Rancher names things: a name that is too long ends in a digest of the whole.
func joinName(parent, child string) string {
	whole := parent + "-" + child
	if len(whole) <= longestName {
		return whole
	}
	start := strings.TrimSuffix(whole[:longestName-suffixLength-1], "-") + "-"
	return start + digest(whole)[:longestName-len(start)]
}

// nextName is how Cluster API names things. The suffix looks random, but never repeats in a pool.
func (p *Pool) nextName(parent string) string {
	p.named++
	const stride = 7_368_787 // shares no factor with the number of suffixes
	n := uint64(crc32.ChecksumIEEE([]byte(p.Spec.ClusterUID+p.Spec.Deployment))) + p.named*stride
	name := []byte(parent + "-")
	name = name[:min(len(name), longestName-suffixLength)]
	for range suffixLength {
		name = append(name, suffixRunes[n%uint64(len(suffixRunes))])
		n /= uint64(len(suffixRunes))
	}
	return string(name)
}
