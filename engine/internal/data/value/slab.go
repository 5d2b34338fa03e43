package value

const (
	firstBlockBytes = 2 << 10
	// blockBytes is the size that blocks grow to. One is kept for good.
	blockBytes = 1 << 20
	// maxSpares bounds the further blocks that are kept, and only from one reset
	// to the next: a run of heavy requests reuses them, and a light one frees them.
	maxSpares = 8
)

// slab is a bump allocator. A block that is not kept is left to the garbage
// collector, which frees it once the Values in it are gone.
type slab[T any] struct {
	block []T
	next  int // the first free element of block
	used  int // elements handed out since reset, from all blocks

	filled, spare [][]T // blocks of full size, in use and not
}

func (s *slab[T]) take(n int) []T {
	if n > len(s.block)-s.next {
		return s.takeFromNewBlock(n)
	}
	start := s.next
	s.next += n
	s.used += n
	return s.block[start:s.next:s.next]
}

func (s *slab[T]) takeFromNewBlock(n int) []T {
	full := blockBytes / sizeOf[T]()
	if n > full {
		s.used += n
		return make([]T, n)
	}
	if len(s.block) == full && len(s.filled) < maxSpares {
		s.filled = append(s.filled, s.block)
	}
	if last := len(s.spare) - 1; last >= 0 {
		s.block, s.spare[last], s.spare = s.spare[last], nil, s.spare[:last]
	} else {
		s.block = make([]T, min(max(2*(s.used+n), firstBlockBytes/sizeOf[T]()), full))
	}
	s.next = 0
	return s.take(n)
}

// reset takes everything back, and has wipe erase what will be handed out again.
func (s *slab[T]) reset(wipe func([]T)) {
	wipe(s.block[:s.next])
	for _, block := range s.filled {
		wipe(block)
	}
	clear(s.spare)
	s.filled, s.spare, s.next, s.used = s.spare[:0], s.filled, 0, 0
}
