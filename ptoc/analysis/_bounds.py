from ptoc.analysis._constants import constant_scalar  # noqa
