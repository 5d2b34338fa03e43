package index

import "github.com/stile-policy/stile/engine/internal/policy/program"

// source gives the wanted policies of a bucket or of a tree, in the order that they run.
type source struct {
	head   *program.Policy // nil at the end
	rest   bucket
	tree   *tree
	wanted traits
}

func (s *source) advance() {
	if s.tree != nil {
		s.head = s.tree.next(s.head, s.wanted)
		return
	}
	for i := range s.rest {
		if s.rest[i].traits.overlap(s.wanted) {
			s.head, s.rest = s.rest[i].policy, s.rest[i+1:]
			return
		}
	}
	s.head = nil
}

// merger is a binary heap of sources, by their heads.
type merger []source

// add takes the part of a source that runs after last, which is nil at the start.
func (m *merger) add(s source, last *program.Policy) {
	if last != nil {
		i, found := s.rest.find(last)
		if found {
			i++
		}
		s.head, s.rest = last, s.rest[i:]
	}
	s.advance()
	if s.head == nil {
		return
	}
	*m = append(*m, s)
	heap := *m
	for i := len(heap) - 1; i > 0 && heap.isBefore(i, (i-1)/2); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

// next gives the policy that follows last, or nil. Several sources may have had last.
func (m *merger) next(last *program.Policy) *program.Policy {
	for len(*m) > 0 {
		heap := *m
		if heap[0].head != last {
			return heap[0].head
		}
		heap[0].advance()
		if heap[0].head == nil {
			heap[0], *m = heap[len(heap)-1], heap[:len(heap)-1]
		}
		if len(*m) > 1 {
			m.siftDown()
		}
	}
	return nil
}

func (m *merger) siftDown() {
	heap := *m
	for i, child := 0, 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap.isBefore(child+1, child) {
			child++
		}
		if !heap.isBefore(child, i) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}

func (m *merger) isBefore(i, j int) bool { return runOrder((*m)[i].head, (*m)[j].head) < 0 }
