package jmespath

// Types says what is known of values ahead of time. The zero T is a value of which nothing is.
type Types[T any] interface {
	Field(of T, name string) T
	// Item is an item of a list, and Flat one of a list that has been flattened.
	Item(of T) T
	Flat(of T) T
	List(item T) T
	Either(a, b T) T
	// Or must call both.
	Or(left, right func() T) T
}

// Infer follows e through the types, from that of its root to that of its result.
func Infer[T any](e *Expression, root T, types Types[T]) T { return infer(e.syntax(), root, types) }

func infer[T any](s *syntax, at T, types Types[T]) (result T) {
	child := func(i int, at T) T { return infer(s.children[i], at, types) }
	switch s.form {
	case formCurrent, formSlice:
		return at
	case formField:
		return types.Field(at, s.name)
	case formIndex:
		return types.Item(at)
	case formSubexpression, formPipe:
		return child(1, child(0, at))
	case formProjection:
		return types.List(child(1, types.Item(child(0, at))))
	case formFlatProjection:
		return types.List(child(1, types.Flat(child(0, at))))
	case formFilterProjection:
		item := types.Item(child(0, at))
		child(2, item)
		return types.List(child(1, item))
	case formValueProjection:
		child(0, at)
	case formOr:
		if s.children[1].form == formLiteral {
			return child(0, at)
		}
		return types.Or(func() T { return child(0, at) }, func() T { return child(1, at) })
	case formList:
		item := child(0, at)
		for i := 1; i < len(s.children); i++ {
			item = types.Either(item, child(i, at))
		}
		return types.List(item)
	case formReference:
	default:
		for i := range s.children {
			child(i, at)
		}
	}
	return result
}
