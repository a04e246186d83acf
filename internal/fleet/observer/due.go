package observer

// dueList holds the clusters that are to be judged, in order.
type dueList struct {
	// Either may name a cluster that is no longer waiting.
	urgent, queue []string
	waiting       map[string]bool
}

func (d *dueList) add(cluster string) {
	if cluster == "" || d.waiting[cluster] {
		return
	}
	if d.waiting == nil {
		d.waiting = map[string]bool{}
	}
	d.waiting[cluster], d.queue = true, append(d.queue, cluster)
}

// hurry puts a cluster before any backlog.
func (d *dueList) hurry(cluster string) {
	d.add(cluster)
	d.urgent = append(d.urgent, cluster)
}

func (d *dueList) take(limit int) (clusters []string) {
	// Urgent ones get only half, so that no flood of failures can keep the others waiting for good.
	for i, list := range []*[]string{&d.urgent, &d.queue} {
		for ; len(*list) > 0 && len(clusters) < limit*(i+1)/2; *list = (*list)[1:] {
			if next := (*list)[0]; d.waiting[next] {
				delete(d.waiting, next)
				clusters = append(clusters, next)
			}
		}
	}
	return clusters
}
