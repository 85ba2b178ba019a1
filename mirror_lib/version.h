// The release's number. Every program and package takes it from here. C can include this too.
#ifndef KMIRROR_VERSION_H_
#define KMIRROR_VERSION_H_

#define KMIRROR_VERSION "2.0.0"

#endif  // KMIRROR_VERSION_H_
