package quantity

import (
	"cmp"
	"strings"
)

// digits is a number of any size, read in place from its text: 0.DDD times ten
// to the power of point, where DDD is the first count digits of head and tail.
type digits struct {
	head, tail string
	count      int64 // 0 for the number zero; else the first digit is not 0
	point      int64
	roundedUp  bool // the last digit is one more than the text says
}

// roundedDigits returns whole.fraction times ten to the power, rounded up to a
// billionth.
func roundedDigits(whole, fraction string, power int64) digits {
	d := digits{head: strings.TrimLeft(whole, "0"), tail: strings.TrimRight(fraction, "0")}
	d.point = int64(len(d.head)) + power
	if d.head == "" {
		significant := strings.TrimLeft(d.tail, "0")
		d.point -= int64(len(d.tail) - len(significant))
		d.tail = significant
	}
	d.count = int64(len(d.head) + len(d.tail))
	for d.count > 0 && d.at(d.count-1) == 0 {
		d.count--
	}
	keep := d.point + nanoDigits
	switch {
	case d.count == 0:
		return digits{}
	case d.count <= keep:
		return d
	case keep <= 0:
		return digits{head: "1", count: 1, point: 1 - nanoDigits}
	}
	for keep > 0 && d.at(keep-1) == 9 {
		keep--
	}
	if keep == 0 {
		return digits{head: "1", count: 1, point: d.point + 1}
	}
	d.count, d.roundedUp = keep, true
	return d
}

// at returns the digit at any position, which is 0 outside the written ones.
func (d *digits) at(i int64) byte {
	var digit byte
	switch {
	case i < 0 || i >= d.count:
		return 0
	case i < int64(len(d.head)):
		digit = d.head[i] - '0'
	default:
		digit = d.tail[i-int64(len(d.head))] - '0'
	}
	if d.roundedUp && i == d.count-1 {
		digit++
	}
	return digit
}

// compare orders two numbers that are each 0 or at least 1.
func (d *digits) compare(other *digits) int {
	order := cmp.Compare(d.point, other.point)
	for i := int64(0); order == 0 && i < max(d.count, other.count); i++ {
		order = cmp.Compare(d.at(i), other.at(i))
	}
	return order
}
