BEGIN TRANSACTION;
CREATE TABLE about (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "about" VALUES('kind','label');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
CREATE TABLE events (
	position INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"query" INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	item TEXT, 
	source TEXT, 
	cost DOUBLE NOT NULL, 
	inputs JSON, 
	answer JSON, 
	forecast JSON, 
	fingerprint TEXT, seconds DOUBLE, 
	PRIMARY KEY (position)
);
INSERT INTO "events" VALUES(1,'asked',1,1.79828103231172895426e+09,'028','analyst',12.0,'{"loan": "028", "income": 40.78, "debt": 19.56, "region": "east"}',NULL,'{"value": 518.9915498076977, "probabilities": {"good": 0.5, "bad": 0.5}}','2f05d4b689d270ca',NULL);
INSERT INTO "events" VALUES(2,'told',1,1.79828103296452403072e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(3,'asked',2,1.79828103296585297583e+09,'027','analyst',12.0,'{"loan": "027", "income": 42.57, "debt": 12.39, "region": "east"}',NULL,'{"value": 5513.916412956627, "probabilities": {"good": 0.7464355593527908, "bad": 0.25356444064720923}}','770e607624d68926',NULL);
INSERT INTO "events" VALUES(4,'told',2,1.798281032990793705e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(5,'asked',3,1.79828103299209976191e+09,'025','crowd',1.0,'{"loan": "025", "income": 59.03, "debt": 21.28, "region": "east"}',NULL,'{"value": 1426.69878260171, "probabilities": {"good": 0.5535600527972673, "bad": 0.4464399472027327}}','2f05d4b689d270ca',NULL);
INSERT INTO "events" VALUES(6,'told',3,1.79828103301332402233e+09,NULL,NULL,1.0,NULL,'"bad"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(7,'asked',4,1.79828103301476097111e+09,'026','crowd',1.0,'{"loan": "026", "income": 50.94, "debt": 18.56, "region": "north"}',NULL,'{"value": 1296.0099314280485, "probabilities": {"good": 0.5236517395168637, "bad": 0.4763482604831363}}','770e607624d68926',NULL);
INSERT INTO "events" VALUES(8,'told',4,1.79828103305873274802e+09,NULL,NULL,1.0,NULL,'"good"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(9,'asked',5,1.7982810330601212978e+09,'021','crowd',1.0,'{"loan": "021", "income": 48.71, "debt": 21.36, "region": "north"}',NULL,'{"value": 2548.6247882735365, "probabilities": {"good": 0.6424846249387962, "bad": 0.35751537506120373}}','770e607624d68926',NULL);
INSERT INTO "events" VALUES(10,'told',5,1.79828103310419940953e+09,NULL,NULL,1.0,NULL,'"bad"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(11,'asked',6,1.79828103310549402239e+09,'026','crowd',1.0,'{"loan": "026", "income": 50.94, "debt": 18.56, "region": "north"}',NULL,'{"value": 724.0791230311079, "probabilities": {"good": 0.6553135540534986, "bad": 0.3446864459465014}}','770e607624d68926',NULL);
INSERT INTO "events" VALUES(12,'told',6,1.79828103314949655534e+09,NULL,NULL,1.0,NULL,'"good"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(13,'asked',7,1.79828103315081286425e+09,'021','crowd',1.0,'{"loan": "021", "income": 48.71, "debt": 21.36, "region": "north"}',NULL,'{"value": 1312.2667782979433, "probabilities": {"good": 0.4242236565567885, "bad": 0.5757763434432115}}','770e607624d68926',NULL);
INSERT INTO "events" VALUES(14,'told',7,1.79828103319442486759e+09,NULL,NULL,1.0,NULL,'"bad"',NULL,NULL,30.0);
INSERT INTO "events" VALUES(15,'asked',8,1.79828103319572663301e+09,'016','crowd',1.0,'{"loan": "016", "income": 42.68, "debt": 24.17, "region": "east"}',NULL,'{"value": 2851.2977691879046, "probabilities": {"good": 0.4760216685528368, "bad": 0.5239783314471632}}','2f05d4b689d270ca',NULL);
CREATE TABLE tokens (
	digest TEXT NOT NULL, 
	source TEXT, 
	PRIMARY KEY (digest)
);
COMMIT;
