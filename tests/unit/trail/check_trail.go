// Checks a trail with Go's transparency-log packages, and none of Saker's code.
//
// Usage: check_trail TRAIL PRIVATE_KEY. Standard input has two lines of hashes for each block:
// its inclusion proof, and the consistency proof of the tree that ends with it.
package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func require(condition bool, what string) {
	if !condition {
		panic(what)
	}
}

type store []tlog.Hash

func (s store) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	for _, index := range indexes {
		hashes = append(hashes, s[index])
	}
	return
}

func readKey(path string) string {
	return strings.TrimSpace(string(must(os.ReadFile(path))))
}

func readProof(lines *bufio.Scanner) (proof []tlog.Hash) {
	require(lines.Scan(), "a proof is missing")
	for _, word := range strings.Fields(lines.Text()) {
		proof = append(proof, must(tlog.ParseHash(word)))
	}
	return
}

func openCheckpoint(trail, keyFile string) (size int64, root tlog.Hash) {
	signed := must(os.ReadFile(trail + "/checkpoint"))
	verifier := must(note.NewVerifier(readKey(keyFile + ".pub")))
	text := must(note.Open(signed, note.VerifierList(verifier))).Text
	again := must(note.Sign(&note.Note{Text: text}, must(note.NewSigner(readKey(keyFile)))))
	require(bytes.Equal(again, signed), "Go signs the same text differently")
	lines := strings.Split(text, "\n")
	must(fmt.Sscan(lines[1], &size))
	return size, must(tlog.ParseHash(lines[2]))
}

func main() {
	size, root := openCheckpoint(os.Args[1], os.Args[2])
	rest := bytes.TrimPrefix(must(os.ReadFile(os.Args[1]+"/000000000000.blocks")), []byte("SAKERTRL"))
	proofs := bufio.NewScanner(os.Stdin)
	var hashes store
	for index := int64(0); index < size; index++ {
		headerBytes, payloadBytes := binary.LittleEndian.Uint32(rest), binary.LittleEndian.Uint32(rest[4:])
		header := rest[40 : 40+headerBytes]
		hashes = append(hashes, must(tlog.StoredHashes(index, header, hashes))...)
		rootSoFar := must(tlog.TreeHash(index+1, hashes))
		require(bytes.Equal(rootSoFar[:], rest[8:40]), "a frame has the wrong root")
		check(tlog.CheckRecord(readProof(proofs), size, root, index, tlog.RecordHash(header)))
		check(tlog.CheckTree(readProof(proofs), size, root, index+1, rootSoFar))
		rest = rest[40+headerBytes+payloadBytes:]
	}
	require(len(rest) == 0, "bytes follow the last block")
	fmt.Println(size, "blocks and their proofs are good")
}
