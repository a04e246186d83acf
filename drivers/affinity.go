package drivers

const affinityExample = `{"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": ` +
	`[{"matchExpressions": [{"key": "rack", "operator": "In", "values": ["a"]}]}]}}}`

// affinity has the JSON shape of Kubernetes' core/v1 Affinity, whose package is too large
// to build for one type.
type affinity struct {
	NodeAffinity struct {
		Required struct {
			Terms []nodeSelectorTerm `json:"nodeSelectorTerms"`
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		Preferred []struct {
			Weight     int32            `json:"weight"`
			Preference nodeSelectorTerm `json:"preference"`
		} `json:"preferredDuringSchedulingIgnoredDuringExecution"`
	} `json:"nodeAffinity"`
	PodAffinity     podAffinity `json:"podAffinity"`
	PodAntiAffinity podAffinity `json:"podAntiAffinity"`
}

type podAffinity struct {
	Required  []podAffinityTerm `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	Preferred []struct {
		Weight int32           `json:"weight"`
		Term   podAffinityTerm `json:"podAffinityTerm"`
	} `json:"preferredDuringSchedulingIgnoredDuringExecution"`
}

type podAffinityTerm struct {
	LabelSelector     labelSelector `json:"labelSelector"`
	NamespaceSelector labelSelector `json:"namespaceSelector"`
	Namespaces        []string      `json:"namespaces"`
	TopologyKey       string        `json:"topologyKey"`
	MatchLabelKeys    []string      `json:"matchLabelKeys"`
	MismatchLabelKeys []string      `json:"mismatchLabelKeys"`
}

type nodeSelectorTerm struct {
	MatchExpressions []requirement `json:"matchExpressions"`
	MatchFields      []requirement `json:"matchFields"`
}

type labelSelector struct {
	MatchLabels      map[string]string `json:"matchLabels"`
	MatchExpressions []requirement     `json:"matchExpressions"`
}

type requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}
