package rancher

import (
	"context"
	"regexp"
)

// BackupLabel puts a workspace of any name into rancher-backup's default resource sets. Rancher
// copies a workspace's labels to its Namespace.
const BackupLabel = managedByKey + "=" + managedByRancher

const managedByKey, managedByRancher = "app.kubernetes.io/managed-by", "rancher"

// backedUpName matches the namespaces that those sets take by name.
var backedUpName = regexp.MustCompile(`^(fleet|cattle|p|c|user|u|local)-|^local$`)

func backedUp(workspace string, labels map[string]string) bool {
	return backedUpName.MatchString(workspace) || labels[managedByKey] == managedByRancher
}

// NotBackedUp lists the workspaces whose Namespace rancher-backup leaves out. It restores no
// object whose owner it lacks, and the Namespace owns each of Paddock's objects.
func (s *Surveyor) NotBackedUp(ctx context.Context) ([]string, error) {
	decoded, err := s.load(ctx, s.store)
	if err != nil {
		return nil, err
	}
	return decoded.stored.NotBackedUp, nil
}
