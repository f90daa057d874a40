package spill

// pageBytes is the size at which a deque's values go to its store.
const pageBytes = 64 << 10

// A Deque is a queue of values that lie in pages. What one Push adds stays within one page.
type Deque[T Plain] struct {
	pages []Slice[T]
	skip  int // values gone from the first of those
	tail  []T // the last page, still in memory
	size  int
}

// Len is the number of values.
func (d *Deque[T]) Len() int { return d.size }

// Pages is the number of pages. The last may be empty.
func (d *Deque[T]) Pages() int { return len(d.pages) + 1 }

// Push copies values to the back.
func (d *Deque[T]) Push(store *Store, values ...T) error {
	if len(bytesOf(d.tail)) >= pageBytes {
		page, err := Keep(store, d.tail)
		if err != nil {
			return err
		}
		d.pages = append(d.pages, page)
		d.tail = nil
	}
	d.tail = append(d.tail, values...)
	d.size += len(values)
	return nil
}

// Page returns a page's values, counted from the front. They stay valid, and must not be changed.
func (d *Deque[T]) Page(i int) ([]T, error) {
	if i == len(d.pages) {
		return d.tail, nil
	}
	values, err := d.pages[i].Load(new([]T))
	if i == 0 && err == nil {
		values = values[d.skip:]
	}
	return values, err
}

// Discard drops n values from the front, and no more than its page holds.
func (d *Deque[T]) Discard(n int) {
	d.size -= n
	if len(d.pages) == 0 {
		d.tail = d.tail[n:]
		if n > 4*len(d.tail) { // so that a few values do not pin many
			d.tail = append([]T(nil), d.tail...)
		}
		return
	}
	d.skip += n
	if d.skip == d.pages[0].Len() {
		d.pages[0].Drop()
		d.pages = d.pages[1:]
		d.skip = 0
	}
}
