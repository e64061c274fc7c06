/* Weighs what the measurements say against one part of the cluster. */
#ifndef TIDEMARK_DIAGNOSE_EVIDENCE_H
#define TIDEMARK_DIAGNOSE_EVIDENCE_H

#include "diagnose/survey.h"

typedef enum { PART_NODE, PART_LINK, PART_SWITCH } PartKind;

/* A fault of a switch slows the groups with any host of `range`. That of a node or link slows the
   groups with all of `hosts`. */
typedef struct {
  PartKind kind;
  const size_t *hosts; /* ascending */
  size_t host_count;
  Range range;
  size_t least_size; /* smaller groups are not affected */
  bool is_uplink;    /* groups that stay within the switch are not affected */
} Part;

typedef enum { GRADE_UNKNOWN, GRADE_FINE, GRADE_SLOW, GRADE_EXTREME } Grade;

typedef struct {
  const Measurement *group;
  Grade grade;
  double loss; /* of score, against the other groups of its kind */
} Graded;

typedef struct {
  Part part;
  /* Minus the logarithm of the chance that a sound part would rank as badly. */
  double surprise;
  size_t kind; /* of the groups that speak most against it */
  /* These count only the groups that its fault would affect. `slow` includes `extreme`. */
  size_t groups, slow, extreme;
  size_t in_confirming, slow_in_confirming;
  bool is_worth_a_look;   /* for one group in screening alone */
  size_t fine_since_slow; /* in confirming rounds */
  double mean_loss;
} Evidence;

/* Room for the groups of the part that was weighed last. */
typedef struct {
  Survey *survey;
  Measurements own;
  Graded *graded; /* one for each of `own` */
} Workspace;

Workspace evidence_workspace(Survey *survey);

bool part_affects(const Part *part, const Measurement *group);

/* Lists in `own` the groups that it affects: all of them, or those that nothing explains yet. */
void evidence_gather(Workspace *workspace, const Part *part, bool is_all);

Graded evidence_grade(const Measurement *group, Reference reference);

/* Also settles the part's `least_size` and `is_uplink`. */
Evidence evidence_weigh(Workspace *workspace, Part part);

#endif
