package machineconfig

import "time"

// Restored readies a config that comes from a backup. What it was still to do may since have been done,
// undone or called off, so its consent and its deletion are withdrawn, and no drift is repaired unasked.
func (c *Config) Restored(now time.Time) {
	c.Consent, c.Observed.Rewound = nil, c.Observed.Exists()
	if c.Removal != nil && !c.Removal.Orphan {
		c.Removal = nil
	}
	// Rancher may hold later serials, and a request that got one of them again would pass for written.
	// Nothing says how many there were, but requests come more slowly than milliseconds.
	seen := !c.Unseen()
	c.Renumber(max(c.Serial, now.UnixMilli()))
	if seen {
		c.Observed.Serial = c.Serial
	}
}

// Renumber makes all that is due newer than any write up to a serial.
func (c *Config) Renumber(past int64) {
	c.Serial = past + 1
	for path, due := range c.Due {
		c.Due[path] = Due{Value: due.Value, Serial: c.Serial}
	}
}
