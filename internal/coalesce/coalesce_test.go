package coalesce

import "testing"

func TestCallersDuringAReadShareTheNextOne(t *testing.T) {
	var reads Reads[int]
	began, finish, count := make(chan struct{}), make(chan struct{}), 0
	read := func() (int, error) {
		count++
		began <- struct{}{}
		<-finish
		return count, nil
	}

	first := reads.Join("key", read)
	<-began
	second, third := reads.Join("key", read), reads.Join("key", read)
	other := reads.Join("other key", func() (int, error) { return 9, nil })
	<-other.Done
	finish <- struct{}{}
	<-began
	finish <- struct{}{}
	<-third.Done

	if got := [...]int{first.Value, second.Value, third.Value, other.Value}; got != [...]int{1, 2, 2, 9} {
		t.Errorf("the callers got the reads %v", got)
	}
}
