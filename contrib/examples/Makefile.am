# They are built by the tests, against an installed tree.
examplesdir = $(docdir)/examples
dist_examples_DATA = %D%/background.py %D%/bfs.py %D%/dataset.py %D%/finetune.py %D%/fp8_embedding.py \
  %D%/embeddings.cpp %D%/search.py \
  %D%/gather.c %D%/gather.cpp %D%/gather.py %D%/swift_storage.cpp %D%/graphsage.py \
  %D%/idx_format.cpp %D%/objects.cpp %D%/objects.py %D%/remote_memory.cpp %D%/serial_io.cpp \
  components/storage/log/log.cpp
myapp_exampledir = $(examplesdir)/myapp
dist_myapp_example_DATA = %D%/myapp/CMakeLists.txt %D%/myapp/bold.cpp %D%/myapp/greeter.hpp %D%/myapp/myapp.cpp \
  %D%/myapp/myapp_info.cpp %D%/myapp/plain.cpp
linked_exampledir = $(examplesdir)/linked
dist_linked_example_DATA = %D%/linked/main.cpp %D%/linked/zeros.cpp
guard_exampledir = $(examplesdir)/guard
dist_guard_example_DATA = %D%/guard/CMakeLists.txt %D%/guard/guard.cpp
job_exampledir = $(examplesdir)/job
dist_job_example_DATA = %D%/job/train.py
dist_job_example_SCRIPTS = %D%/job/mpirun.sh %D%/job/srun.sh %D%/job/torchrun.sh
site_exampledir = $(examplesdir)/site
dist_site_example_DATA = %D%/site/tenon-serve.service
dist_site_example_SCRIPTS = %D%/site/slurm-health-check
