// The static archives of elfutils 0.192, which Debian 13 has, call these functions and lack them. A tree
// starts with its root. Its lock is left alone, since no two threads share a handle.

#define _GNU_SOURCE
#include <search.h>
#include <stddef.h>

typedef int Compare(const void*, const void*);
typedef void FreeNode(void*);

void* eu_tsearch(const void* key, void** root, Compare* compare) { return tsearch(key, root, compare); }
void* eu_tfind(const void* key, void** root, Compare* compare) { return tfind(key, root, compare); }
void* eu_tdelete(const void* key, void** root, Compare* compare) { return tdelete(key, root, compare); }

void eu_tdestroy(void** root, FreeNode* free_node) {
  tdestroy(*root, free_node);
  *root = NULL;
}

void eu_search_tree_init(void** root) { *root = NULL; }
void eu_search_tree_fini(void** root, FreeNode* free_node) { eu_tdestroy(root, free_node); }
