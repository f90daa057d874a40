// Package parallel spreads work over threads, and keeps its results in order.
package parallel

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// Threads turns 0 into the number of cores.
func Threads(threads int) int {
	if threads > 0 {
		return threads
	}
	return runtime.GOMAXPROCS(0)
}

// For calls work for each item below count. The calls of one thread, which counts from 0, never overlap.
func For(threads, count int, work func(thread, item int)) {
	var (
		group sync.WaitGroup
		next  atomic.Int64
	)
	drain := func(thread int) {
		for {
			item := int(next.Add(1) - 1)
			if item >= count {
				return
			}
			work(thread, item)
		}
	}
	for thread := 1; thread < min(threads, count); thread++ {
		group.Go(func() { drain(thread) })
	}
	drain(0)
	group.Wait()
}

// Map yields work's result for each input, in order and as soon as it is ready. It draws the inputs
// on a goroutine of its own, a few ahead. If the caller stops early or done is closed, Map returns at
// once, and that goroutine ends at its next input.
func Map[In, Out any](done <-chan struct{}, threads int, inputs iter.Seq[In], work func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		results := make(chan chan Out, Threads(threads))
		stop := make(chan struct{})
		defer close(stop)
		go func() {
			defer close(results)
			for input := range inputs {
				result := make(chan Out, 1)
				select {
				case results <- result:
				case <-stop:
					return
				}
				if Threads(threads) == 1 {
					result <- work(input)
				} else {
					go func() { result <- work(input) }()
				}
			}
		}()
		for {
			select {
			case result, more := <-results:
				if !more || !yield(<-result) {
					return
				}
			case <-done:
				return
			}
		}
	}
}
