// The entry point of a standalone sample page, which embeds exactly one sample.

openSamplePage(0);
