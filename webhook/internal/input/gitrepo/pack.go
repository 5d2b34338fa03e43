package gitrepo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

var errTooLarge = errors.New("it is too large to read from a URL; clone it, and name the folder")

// allowance is how many more bytes may be taken.
type allowance uint64

func (a *allowance) spend(n uint64) error {
	if n > uint64(*a) {
		*a = 0
		return errTooLarge
	}
	*a -= allowance(n)
	return nil
}

// objectCost is about what is kept for an object or a path, beside its bytes.
const objectCost = 512

// store holds Git's objects by their hashes.
type store struct{ *memory.Storage }

// unpack reads a packfile, and charges for its objects first: a few bytes of one can stand for gigabytes.
func unpack(pack []byte, left *allowance) (store, error) {
	if err := charge(pack, left); err != nil {
		return store{}, err
	}
	objects := memory.NewStorage()
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(pack)), objects)
	if err != nil {
		return store{}, err
	}
	_, err = parser.Parse()
	return store{objects}, err
}

// charge goes by the sizes that the pack declares, to which go-git holds it.
func charge(pack []byte, left *allowance) error {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	var content bytes.Buffer
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := left.spend(objectCost + uint64(header.Length)); err != nil {
			return err
		}
		content.Reset()
		if _, _, err := scanner.NextObject(&content); err != nil {
			return err
		}
		if !header.Type.IsDelta() {
			continue
		}
		// A delta starts with the size of its base, and then that of its result.
		_, baseErr := binary.ReadUvarint(&content)
		size, sizeErr := binary.ReadUvarint(&content)
		if err := errors.Join(baseErr, sizeErr, left.spend(size)); err != nil {
			return err
		}
	}
	return nil
}

func (s store) read(kind plumbing.ObjectType, hash plumbing.Hash) ([]byte, error) {
	object, err := s.EncodedObject(kind, hash)
	if err != nil {
		return nil, err
	}
	content, err := object.Reader()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
