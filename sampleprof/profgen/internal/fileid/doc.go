// Package fileid tells files apart on the systems that have inodes.
package fileid
